"""Each component's renderer, with the parameters of its constructor.

A renderer ignores, as `**_`, the arguments that only a deploy uses, such as `secrets`. A provider
among its arguments is the name of an API server. A test holds that each gives exactly what its
component registers.
"""
