"""What every section of `study.toml` has in common."""

from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationInfo,
    field_validator,
)

from study.task.curricula import CURRICULA
from study.task.grid import Rotation

T = TypeVar("T")


class Section(BaseModel):
    """A table of the study file.

    A field's docstring is the comment that `init` writes above it, and the help in its errors.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        str_strip_whitespace=True,
        use_attribute_docstrings=True,
    )

    FIRST_SETTINGS: ClassVar[str] = ""
    """The settings that 0.1.0 put into hashes, and which therefore stay there. Never add to it."""

    def hashable(self) -> dict[str, Any]:
        """The values to hash, in order to name stored work.

        A later setting is left out while it has its default, so adding one invalidates nothing.
        That default must behave as the program did before.
        """
        kept = {*self.FIRST_SETTINGS.split(), *self.model_dump(exclude_defaults=True)}
        return {
            name: _hashable(getattr(self, name), value)
            for name, value in self.model_dump(mode="json").items()
            if name in kept
        }

    @field_validator("*", mode="before")
    @classmethod
    def _switches_are_not_numbers(cls, value: Any, info: ValidationInfo) -> Any:
        kind = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and kind not in (bool, bool | None):
            raise ValueError("should not be true or false")
        return value


def _hashable(held: Any, dumped: Any) -> Any:
    if isinstance(held, dict):
        return {key: _hashable(item, dumped[key]) for key, item in held.items()}
    return held.hashable() if isinstance(held, Section) else dumped


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _known_curriculum(name: str) -> str:
    if name not in CURRICULA:
        raise ValueError(f"should be one of {', '.join(CURRICULA)}")
    return name


def _distinct(items: tuple[T, ...]) -> tuple[T, ...]:
    if len(set(items)) < len(items):
        raise ValueError("should not list anything twice")
    return items


AnyCase = BeforeValidator(_lower)
Distinct = AfterValidator(_distinct)
CurriculumName = Annotated[str, AnyCase, AfterValidator(_known_curriculum)]
RotationName = Annotated[Rotation, AnyCase]
