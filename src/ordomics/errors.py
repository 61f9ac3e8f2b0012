"""The failures that ordomics expects. Each message names the cause and the remedy."""


class OrdomicsError(Exception):
    """A failure that the user can mend. The command line prints it and exits with status 1."""


class InputError(OrdomicsError, ValueError):
    """A file, table or folder that cannot be used as it is."""


class LimitError(OrdomicsError):
    """A request that is past a stated limit."""


class OptionError(OrdomicsError, ValueError):
    """An option out of range, or at odds with another. The command line exits with status 2."""


class OutOfTimeError(LimitError):
    """A search that has reached its time limit. What it has done is kept."""


class ClusterError(OrdomicsError):
    """A Dask cluster that cannot be reached or used. What it has done is kept."""
