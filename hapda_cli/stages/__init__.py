"""The stages behind the commands. They return records, and never print."""
