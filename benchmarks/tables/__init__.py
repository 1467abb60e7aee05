"""Answering from spreadsheets: the cost of loading, and what small models make of it."""
