"""Why a job or a run is not running, as rules over facts that the store gathers."""
