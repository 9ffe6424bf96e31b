"""An IMU on a serial port."""

import time
from collections.abc import Callable, Sequence

import numpy as np

from edge_agent.config.serial import ImuConfig
from edge_agent.records import Packet, Series
from edge_agent.sources.device import READ_TIMEOUT_S
from edge_agent.sources.imu.bno08x import RvcParser
from edge_agent.sources.imu.frames import ImuParser
from edge_agent.sources.imu.text import TextParser
from edge_agent.sources.imu.witmotion import WitMotionParser
from edge_agent.sources.pace import SERIAL_BYTES, Pace
from edge_agent.sources.serial_port import SerialDevice, read_waiting
from edge_agent.vocabulary import IMU_ACCEL, IMU_GYRO

BAUDS = {
    "witmotion": (9600, 115_200, 230_400, 57_600, 38_400, 19_200, 4800, 460_800, 921_600),
    "bno08x_rvc": (115_200,),
    "text": (115_200, 9600, 57_600, 38_400, 19_200, 230_400, 460_800, 921_600),
}


def _parser(config: ImuConfig) -> ImuParser:
    if config.protocol == "text":
        return TextParser(config)
    return WitMotionParser() if config.protocol == "witmotion" else RvcParser()


class ImuDecoder:
    def __init__(self, parser: ImuParser) -> None:
        self.rejected = 0
        self._parser = parser

    def decode(self, packets: Sequence[Packet]) -> list[Series]:
        readings = [(time, reading) for time, data, _ in packets for reading in self._parser.feed(data, time)]
        self.rejected = self._parser.rejected
        series = []
        for index, signals in enumerate((IMU_ACCEL, IMU_GYRO)):
            if rows := [(time, *vector) for time, reading in readings if (vector := reading[index])]:
                times, *axes = np.array(rows).T
                series += [Series("imu", signal, times, values) for signal, values in zip(signals, axes, strict=True)]
        return series


class SerialImu(SerialDevice):
    def __init__(self, path: str, bauds: Sequence[int], protocol: str, understands: Callable[[bytes], bool]) -> None:
        super().__init__(path, bauds, protocol, understands)
        self._pace = Pace()

    def _receive(self) -> bytes:
        self._pace.wait()
        data = read_waiting(self._port, READ_TIMEOUT_S)
        self._pace.follow(len(data) / SERIAL_BYTES, time.monotonic())
        return data


def imu_device(config: ImuConfig) -> SerialDevice:
    parser = _parser(config)
    protocol = f"lines of {len(config.columns)} numbers" if config.protocol == "text" else f"{config.protocol} frames"
    bauds = (config.baud,) if config.baud else BAUDS[config.protocol]
    return SerialImu(config.port, bauds, protocol, lambda data: bool(parser.feed(data, 0.0)))


def imu_decoder(config: ImuConfig) -> ImuDecoder:
    return ImuDecoder(_parser(config))
