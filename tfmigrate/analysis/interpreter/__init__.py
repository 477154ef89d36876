"""Run Python over abstract values. It reaches the library models only through `state.Models`."""
