"""What `Baluster` raises. Through an HTTP client, a refusal is that vendor's own exception instead."""


class BalusterError(Exception):
    """The base of the others. No message holds a user's text."""

    def __str__(self) -> str:
        return str(self.args[0])


class SettingsError(BalusterError):
    """The settings or a plugin cannot be loaded. The message has one line for each fault."""


class BlockedError(BalusterError):
    """A guardrail refused a text that was to be masked."""

    def __init__(self, message: str, plugin: str, rule: str) -> None:
        super().__init__(message, plugin, rule)
        self.plugin = plugin
        self.rule = rule


class PluginError(BalusterError):
    """A plugin crashed, or ran out of time or memory."""

    def __init__(self, message: str, plugin: str) -> None:
        super().__init__(message, plugin)
        self.plugin = plugin


class OverloadedError(BalusterError):
    """The sandbox has more work than it can queue. Try again."""


class ForkError(BalusterError):
    """Baluster was started before this process was forked."""
