"""Moved to _data/codec.py."""

from .._data.codec import decode, encode, same_value

__all__ = ["decode", "encode", "same_value"]
