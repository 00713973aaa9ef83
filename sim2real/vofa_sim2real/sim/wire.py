"""The T1's DDS messages, with the type names and field order of the Booster SDK.

Annotations are evaluated here, not postponed, as ``cyclonedds`` builds the wire format from them.
"""

import struct
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from cyclonedds.idl import IdlStruct
from cyclonedds.idl.types import array, float32, sequence, uint8, uint32

STATE, COMMAND = "rt/low_state", "rt/joint_ctrl"
REMOTE = "rt/remote_controller_state"
REQUEST, RESPONSE = "rt/LocoApiTopicReq", "rt/LocoApiTopicResp"
SERIAL = 1
CHANGE_MODE, GET_MODE, GET_ROBOT_INFO = 2000, 2017, 2022
BAD_REQUEST, REFUSED = 400, 501

_INTERFACE, _MESSAGES = "booster_interface::msg::dds_::", "booster_msgs::msg::dds_::"
_LITTLE_ENDIAN_CDR = b"\x00\x01\x00\x00"
_Vector = Annotated[Any, array(float32, 3)]


@dataclass
class ImuState(IdlStruct, typename=f"{_INTERFACE}ImuState_"):
    rpy: _Vector
    gyro: _Vector
    acc: _Vector


@dataclass
class MotorState(IdlStruct, typename=f"{_INTERFACE}MotorState_"):
    mode: uint8
    q: float32
    dq: float32
    ddq: float32
    tau_est: float32
    temperature: uint8
    lost: uint32
    reserve: Annotated[Any, array(uint32, 2)]


MOTOR_STATE = np.dtype(
    {"names": list(MotorState.__annotations__), "formats": ["u1", *["<f4"] * 4, "u1", "<u4", "2<u4"]}, align=True
)
"""A :class:`MotorState` as it lies on the wire."""


@dataclass
class LowState(IdlStruct, typename=f"{_INTERFACE}LowState_"):
    """Its motors are arrays of ``MOTOR_STATE``, as the library's own encoder is too slow for 500 Hz."""

    imu_state: ImuState
    motor_state_parallel: Annotated[Any, sequence(MotorState)]
    motor_state_serial: Annotated[Any, sequence(MotorState)]

    def serialize(self, *_: Any, **__: Any) -> bytes:
        imu = self.imu_state
        parts = [_LITTLE_ENDIAN_CDR, struct.pack("<9f", *imu.rpy, *imu.gyro, *imu.acc)]
        for motors in (self.motor_state_parallel, self.motor_state_serial):
            parts += [struct.pack("<I", len(motors)), motors.tobytes()]
        return b"".join(parts)


@dataclass
class MotorCmd(IdlStruct, typename=f"{_INTERFACE}MotorCmd_"):
    mode: uint8
    q: float32
    dq: float32
    tau: float32
    kp: float32
    kd: float32
    weight: float32


@dataclass
class LowCmd(IdlStruct, typename=f"{_INTERFACE}LowCmd_"):
    cmd_type: uint32
    motor_cmd: Annotated[Any, sequence(MotorCmd)]


@dataclass
class Remote(IdlStruct, typename=f"{_INTERFACE}RemoteControllerState_"):
    event: uint32 = 0
    lx: float32 = 0.0
    ly: float32 = 0.0
    rx: float32 = 0.0
    ry: float32 = 0.0
    a: bool = False
    b: bool = False
    x: bool = False
    y: bool = False
    lb: bool = False
    rb: bool = False
    lt: bool = False
    rt: bool = False
    ls: bool = False
    rs: bool = False
    back: bool = False
    start: bool = False
    hat_c: bool = False
    hat_u: bool = False
    hat_d: bool = False
    hat_l: bool = False
    hat_r: bool = False
    hat_lu: bool = False
    hat_ld: bool = False
    hat_ru: bool = False
    hat_rd: bool = False
    reserved: uint8 = 0


@dataclass
class Request(IdlStruct, typename=f"{_MESSAGES}RpcReqMsg_"):
    uuid: str
    header: str
    body: str


@dataclass
class Response(IdlStruct, typename=f"{_MESSAGES}RpcRespMsg_"):
    uuid: str
    header: str
    body: str
