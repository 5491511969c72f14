"""Alert settings and Alertmanager receivers."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from rayfleet.spec.base import Spec
from rayfleet.spec.freeform import Freeform
from rayfleet.spec.monitoring.values import SeriesLabel
from rayfleet.spec.problems import Problem
from rayfleet.spec.secret import SecretRef
from rayfleet.spec.values import Text, matching

Mailbox = Annotated[str, matching(r"[\w.+-]+@[\w.-]+", "address", "Write it like ml@example.com.")]
_KINDS = ("slack", "pager_duty", "webhook", "email")


class EmailSpec(Spec):
    to: Mailbox
    """Who gets it."""
    sender: Mailbox
    """Whom it is from."""
    server: Annotated[str, matching(r"[\w.-]+:\d{1,5}", "server", "Write it as host:port.")]
    """The SMTP server, which must offer TLS."""
    username: Text | None = None
    """The user to sign in as."""
    password: SecretRef | None = None
    """Its password."""

    def problems(self) -> Iterator[Problem]:
        if bool(self.username) != bool(self.password):
            yield Problem((), "Only one of username and password is given.", "Give both or none.")


class ReceiverSpec(Spec):
    slack: SecretRef | None = None
    """The URL of a Slack incoming webhook."""
    pager_duty: SecretRef | None = None
    """The routing key of a PagerDuty Events API v2 integration."""
    webhook: SecretRef | None = None
    """A URL that takes Alertmanager's JSON."""
    email: EmailSpec | None = None
    """A mailbox."""
    severities: list[Literal["critical", "warning", "info"]] = Field(
        default=["critical", "warning"], min_length=1
    )
    """The alerts that it gets."""
    match: dict[SeriesLabel, Text] = Field(default_factory=dict)
    """Only alerts with these labels, such as `namespace` or `alertname`."""
    patch: Freeform = Field(default_factory=dict)
    """Merged over the entry in Alertmanager's `slack_configs` or the like."""

    def problems(self) -> Iterator[Problem]:
        if (count := sum(getattr(self, kind) is not None for kind in _KINDS)) != 1:
            yield Problem(
                (),
                f"A receiver is of one kind, and this names {count}.",
                "Give one of: slack, pagerDuty, webhook, email.",
            )


class AlertsSpec(Spec):
    disabled: list[Text] = Field(default_factory=list)
    """Names of rayfleet's alerts to leave out."""
    patch: dict[Text, Freeform] = Field(default_factory=dict)
    """By an alert's name, what is merged over its rule, such as `for` or `labels`."""
