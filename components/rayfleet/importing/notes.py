"""What an import tells its user: all that is not in the stack file as it came in."""

from dataclasses import dataclass, field


@dataclass
class Notes:
    subjects: dict[str, list[str]] = field(default_factory=dict)
    """By what is said of them."""
    has_loss: bool = False
    """An object that should have been taken over was not, or not as it came in."""

    def add(self, text: str, subject: object = "", *, is_loss: bool = False) -> None:
        self.subjects.setdefault(text, []).append(str(subject))
        self.has_loss |= is_loss

    def paragraphs(self) -> list[str]:
        return [
            f"{text}: {', '.join(dict.fromkeys(subjects))}." if any(subjects) else f"{text}."
            for text, subjects in self.subjects.items()
        ]
