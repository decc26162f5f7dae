"""The base classes and building blocks of networks. The shipped networks are in subpackages."""
