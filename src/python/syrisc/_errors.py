class SyriscError(Exception):
    """The library could not do what was asked."""


class BadInputError(SyriscError, ValueError):
    """A scene, a file or an argument is at fault. The message says where and why."""


class SceneWarning(UserWarning):
    """The scene runs, but its result may not be what was meant."""
