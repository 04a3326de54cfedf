"""Parametric audio processors. To add one, subclass `Processor` and list it in `StageProcessor`."""

from typing import Annotated, get_args

from pydantic import Field

from earmark.sound.processors.base import Categories, Processor, Range, Setting
from earmark.sound.processors.series import Series, StageProcessor

__all__ = ["PROCESSOR_TYPES", "AnyProcessor", "Categories", "Processor", "Range", "Setting"]

AnyProcessor = Annotated[StageProcessor | Series, Field(discriminator="kind")]
PROCESSOR_TYPES: dict[str, type[Processor]] = {
    processor_type.model_fields["kind"].default: processor_type
    for processor_type in get_args(get_args(AnyProcessor)[0])
}
