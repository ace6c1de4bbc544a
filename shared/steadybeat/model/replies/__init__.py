"""The shapes of the API's replies. They type the client's results, and the OpenAPI document is made from them."""

from steadybeat.model.replies.base import Reply as Reply
from steadybeat.model.replies.installation import *  # noqa: F403
from steadybeat.model.replies.jobs import *  # noqa: F403
from steadybeat.model.replies.runs import *  # noqa: F403
