"""Record the ops that receive KerasTensors, and the values at the project's lines."""
