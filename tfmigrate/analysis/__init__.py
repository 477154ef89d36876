"""Work out what each value is and how each piece of code runs."""
