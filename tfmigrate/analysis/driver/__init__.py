"""Start an analysis: join the interpreter to the models, and choose what runs."""
