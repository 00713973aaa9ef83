"""Joins a DDS domain on loopback in such a way that the Booster SDK can find us.

Cyclone announces a participant with its own parameter 0x8007. The SDK's Fast DDS reads that as a different parameter
of the same number and drops the announcement (eProsima/Fast-DDS issue 4397). So a relay repeats each announcement
with that parameter turned into padding; and as Cyclone's direct replies bypass the relay, it announces often.
"""

from __future__ import annotations

import socket
import struct
import threading

from cyclonedds.domain import Domain, DomainParticipant

from .isolation import LOOPBACK

_CONFIG = f"""<CycloneDDS><Domain>
<General><Interfaces><NetworkInterface address="{LOOPBACK}" multicast="true"/></Interfaces></General>
<Discovery><SPDPInterval>100ms</SPDPInterval></Discovery>
</Domain></CycloneDDS>"""
_GROUP = "239.255.0.1"
_CYCLONE = b"\x01\x10"
_DATA, _ANNOUNCER = 0x15, b"\x00\x01\x00\xc2"
_CLASHING, _PADDING, _LAST = 0x8007, 0x0000, 0x0001


def repair(datagram: bytes) -> bytes:
    """An RTPS datagram without the clashing parameter; any other datagram unchanged."""
    if datagram[:4] != b"RTPS" or datagram[6:8] != _CYCLONE:
        return datagram
    repaired = bytearray(datagram)
    start = 20
    while start + 16 <= len(datagram):
        kind, flags, length, _, to_payload = struct.unpack_from("<BBHHH", datagram, start)
        end = min(start + 4 + length, len(datagram)) if length else len(datagram)
        if kind == _DATA and flags & 6 == 4 and datagram[start + 12 : start + 16] == _ANNOUNCER:
            offset = start + 12 + to_payload
            while offset + 4 <= end:
                parameter, size = struct.unpack_from("<HH", datagram, offset)
                if parameter == _LAST:
                    break
                if parameter == _CLASHING:
                    struct.pack_into("<H", repaired, offset, _PADDING)
                offset += 4 + size
        start = end
    return bytes(repaired)


def _relay(channel: socket.socket, port: int) -> None:
    while True:
        datagram = channel.recv(65536)
        # Repeating only what changed also keeps the relay from echoing itself.
        if (repaired := repair(datagram)) != datagram:
            channel.sendto(repaired, (_GROUP, port))


def join(domain: int) -> tuple[Domain, DomainParticipant]:
    """Starts the relay, for the life of the process. The caller must keep both results."""
    if domain == 0:
        raise ValueError("domain 0 is the real robot's")
    port = 7400 + 250 * domain
    channel = socket.socket(type=socket.SOCK_DGRAM)
    channel.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    channel.bind((_GROUP, port))
    channel.setsockopt(
        socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, socket.inet_aton(_GROUP) + socket.inet_aton(LOOPBACK)
    )
    channel.setsockopt(socket.IPPROTO_IP, socket.IP_MULTICAST_IF, socket.inet_aton(LOOPBACK))
    threading.Thread(target=_relay, args=(channel, port), name="relay", daemon=True).start()
    return Domain(domain, _CONFIG), DomainParticipant(domain)
