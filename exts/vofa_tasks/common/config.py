"""Isaac Lab's ``configclass``, in a form whose constructors a type checker can follow."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dataclasses import dataclass as configclass
else:
    from isaaclab.utils import configclass

__all__ = ["configclass"]
