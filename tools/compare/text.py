"""The text on which quality is measured."""

from pathlib import Path


def english_text() -> str:
    """Over 1,200 tokens of varied prose, written for this project."""
    return Path(__file__).with_name("english.txt").read_text("utf-8")
