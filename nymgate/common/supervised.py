"""The environment in which `nymgate up` and `nymgate run` start a service."""

# When it is set, standard input is a socket to the command that started the service.
SUPERVISED_ENV = "NYMGATE_SUPERVISED"
# The number of an inherited socket that already listens.
LISTENER_ENV = "NYMGATE_LISTENER"
