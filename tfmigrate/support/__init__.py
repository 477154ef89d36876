"""Code that fixes copy into users' projects. `tfmigrate.fixes.bundle` joins the definitions that a project uses.

It runs on Python 3.9 and on Keras 2.15 and 3, and imports nothing else of tfmigrate. At the top level there are only
imports and definitions, and no two modules define the same name. Fixed code and saved models hold the public and the
registered names, so those never change.
"""
