import asyncio

from h2.config import H2Configuration
from h2.connection import H2Connection
from yarl import URL

from nymgate.contract.duplex import DuplexClient


async def test_a_connection_that_fell_silent_is_not_used_again():
    connections = []

    async def greet_then_say_nothing(reader, writer):
        connections.append(writer)
        server = H2Connection(H2Configuration(client_side=False))
        server.initiate_connection()
        writer.write(server.data_to_send())
        await reader.read()
        writer.close()

    async with await asyncio.start_server(greet_then_say_nothing, "127.0.0.1") as server:
        url = URL.build(scheme="http", host="127.0.0.1", port=server.sockets[0].getsockname()[1])
        client = DuplexClient(version="2")
        first, second = await client.open(url, {}), await client.open(url, {})
        assert len(connections) == 1
        first.close()
        third = await client.open(url, {})
        assert len(connections) == 2
        second.close()
        third.close()
        await client.close()
