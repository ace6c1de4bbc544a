"""A sharded run: one handler, called once for each index."""

from steadybeat.model.policy import load_policy
from steadybeat.store import creation
from steadybeat.store.families.family import Family


class Shards(Family):
    is_dead_letter = True

    def start(self) -> None:
        total = load_policy(self.run.policy).shards or 1
        policy = self.policy_of_part()
        drafts = [
            self.part(run_id, str(index), self.work.handler, self.work.args, policy, {"shard": [index, total]})
            for index, run_id in enumerate(self.tx.new_ids(total))
        ]
        self.adopt(drafts)
        creation.store(self.tx, drafts)
