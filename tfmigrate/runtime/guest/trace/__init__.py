"""Record the ops that receive KerasTensors."""
