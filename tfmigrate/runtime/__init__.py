"""`verify` and `trace`: the only commands that run TensorFlow, always in another process.

The `worker_*` and `hook_*` modules run in the user's interpreter, from a copy of this folder. They keep to Python 3.9,
and import only TensorFlow, NumPy, the standard library and (relatively) each other, `verdict` and `project_files`.
"""
