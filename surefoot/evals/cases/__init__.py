"""Tests of an agent: conversations, each with what must and must not happen in it."""
