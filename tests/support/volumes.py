"""Writes arrays [slice][row][column] in the formats that volumes come in, straight from their standards."""

import ctypes
import gzip
import struct
import zlib

import numpy as np


def nrrd(values, fields="", encoding="raw"):
    names = {
        "u1": "uchar",
        "i2": "short",
        "u2": "unsigned short",
        "i4": "int32",
        "f4": "float",
        "f8": "double",
    }
    header = (
        f"NRRD0005\n# a remark: none\ntype: {names[values.dtype.str[1:]]}\ndimension: {values.ndim}\n"
        f"sizes: {' '.join(map(str, values.shape[::-1]))}\nencoding: {encoding}\nsizes:=a key of its own\n"
        f"endian: {'big' if values.dtype.str[0] == '>' else 'little'}\n{fields}\n"
    )
    data = " ".join(map(str, values.flat)).encode() if encoding == "ascii" else values.tobytes()
    return header.encode() + (gzip.compress(data, mtime=0) if encoding == "gzip" else data)


def metaimage(values, fields="", packed=False):
    names = {"u1": "UCHAR", "i2": "SHORT", "u2": "USHORT", "f4": "FLOAT"}
    header = (
        f"ObjectType = Image\nNDims = 3\nDimSize = {' '.join(map(str, values.shape[2::-1]))}\n"
        f"BinaryDataByteOrderMSB = {values.dtype.str[0] == '>'}\nCompressedData = {packed}\n{fields}"
        f"ElementType = MET_{names[values.dtype.str[1:]]}\nElementDataFile = LOCAL\n"
    )
    return header.encode() + (zlib.compress(values.tobytes()) if packed else values.tobytes())


def nifti(values, steps, unit=3, slope=0.0, intercept=0.0, magic=b"n+1"):
    """The columns of `steps` lead to the next column, row and slice. Unit 3 is the micrometre."""
    order = ">" if values.dtype.str[0] == ">" else "<"
    header = bytearray(352)
    kind = {"u1": 2, "i2": 4, "f4": 16, "u2": 512}[values.dtype.str[1:]]
    for offset, form, *numbers in [
        (0, "i", 348),
        (40, "8h", values.ndim, *values.shape[::-1], *[1] * (7 - values.ndim)),
        (70, "2h", kind, 8 * values.itemsize),
        (76, "4f", 1, *np.linalg.norm(steps, axis=0)),
        (108, "3f", 352 if magic == b"n+1" else 0, slope, intercept),
        (123, "b", unit),
        (254, "h", 1),
        (280, "12f", *np.column_stack([steps, [0, 0, 0]]).flat),
        (344, "4s", magic),
    ]:
        struct.pack_into(order + form, header, offset, *numbers)
    return bytes(header) + values.tobytes()


def mrc(values, angstroms, axes=(1, 2, 3), extended=0):
    order = ">" if values.dtype.str[0] == ">" else "<"
    header = bytearray(1024 + extended)
    mode = {"i1": 0, "i2": 1, "f4": 2, "u2": 6, "f2": 12}[values.dtype.str[1:]]
    counts = np.array(values.shape[::-1])[np.argsort(axes)]
    struct.pack_into(order + "10i", header, 0, *values.shape[::-1], mode, 0, 0, 0, *counts)
    struct.pack_into(order + "6f3i", header, 40, *counts * angstroms, 90, 90, 90, *axes)
    struct.pack_into(order + "i12xi", header, 92, extended, 20140)
    header[208:214] = b"MAP \x11\x11" if order == ">" else b"MAP DD"
    return bytes(header) + values.tobytes()


SYNTAXES = {"implicit": "1.2.840.10008.1.2", "explicit": "1.2.840.10008.1.2.1", "big": "1.2.840.10008.1.2.2"}


def elements(tags, syntax):
    """Whole numbers become US, texts and tuples of numbers LO, bytes OW, and lists of tags sequences."""
    order, data = ">" if syntax == "big" else "<", b""

    def marker(number, length):
        return struct.pack(order + "HHI", 0xFFFE, number, length)

    for tag, value in sorted(tags.items()):
        if isinstance(value, list):
            items = (marker(0xE000, 2**32 - 1) + elements(item, syntax) + marker(0xE00D, 0) for item in value)
            kind, value = "SQ", b"".join(items) + marker(0xE0DD, 0)
        elif isinstance(value, int):
            kind, value = "US", struct.pack(order + "H", value & 0xFFFF)
        elif isinstance(value, bytes):
            kind = "OW"
        else:
            text = value if isinstance(value, str) else "\\".join(f"{number:.8g}" for number in value)
            kind, value = "LO", (text + " " * (len(text) % 2)).encode()
        length = 2**32 - 1 if kind == "SQ" else len(value)
        data += struct.pack(order + "HH", tag >> 16, tag & 0xFFFF)
        if syntax == "implicit":
            data += struct.pack("<I", length)
        else:
            data += kind.encode() + struct.pack(order + ("2xI" if kind in ("SQ", "OW") else "H"), length)
        data += value
    return data


def lossless_jpeg(image, predictor=1, rows_between_restarts=0):
    """Every size of difference has a code of five bits."""

    def segment(marker, body):
        return struct.pack(">BBH", 255, marker, len(body) + 2) + body

    def scan(rows):
        bits = ""
        for (y, x), value in np.ndenumerate(rows):
            a, b, c = rows[y, x - 1], rows[y - 1, x], rows[y - 1, x - 1]
            guesses = [a, b, c, a + b - c, a + (b - c) // 2, b + (a - c) // 2, (a + b) // 2]
            guess = (guesses[predictor - 1] if x else b) if y else (a if x else 2**15)
            difference = int(value - guess + 32767) % 2**16 - 32767
            size = abs(difference).bit_length()
            bits += f"{size:05b}" + f"{(difference - (difference < 0)) % 2**16:016b}"[16 - size % 16 :]
        bits += "1" * (-len(bits) % 8)
        return int(bits, 2).to_bytes(len(bits) // 8, "big").replace(b"\xff", b"\xff\0")

    image, step = image.astype(int) % 2**16, rows_between_restarts or len(image)
    data = b"\xff\xd8" + segment(0xC3, struct.pack(">BHHBBBB", 16, *image.shape, 1, 1, 0x11, 0))
    data += segment(0xC4, bytes([0, 0, 0, 0, 0, 17, *[0] * 11, *range(17)]))
    data += segment(0xDD, struct.pack(">H", rows_between_restarts * image.shape[1]))
    data += segment(0xDA, bytes([1, 1, 0, predictor, 0, 0]))
    for i, y in enumerate(range(0, len(image), step)):
        data += scan(image[y : y + step]) + bytes([255, 0xD0 + i % 8 if y + step < len(image) else 0xD9])
    return data


def jpeg_ls(image):
    charls = ctypes.CDLL("libcharls.so.2")
    charls.charls_jpegls_encoder_create.restype = ctypes.c_void_p
    encoder, size = ctypes.c_void_p(charls.charls_jpegls_encoder_create()), ctypes.c_size_t
    pixels, packed, length = image.astype("u2").tobytes(), ctypes.create_string_buffer(4096), size()
    charls.charls_jpegls_encoder_set_frame_info(encoder, struct.pack("4i", *image.shape[::-1], 16, 1))
    charls.charls_jpegls_encoder_set_destination_buffer(encoder, packed, size(len(packed)))
    charls.charls_jpegls_encoder_encode_from_buffer(encoder, pixels, size(len(pixels)), 0)
    charls.charls_jpegls_encoder_get_bytes_written(encoder, ctypes.byref(length))
    charls.charls_jpegls_encoder_destroy(encoder)
    return packed[: length.value]


def run_lengths(image):
    """Each row of a plane of bytes is one run, which repeats where it can."""
    high, low = (
        b"".join(
            bytes([257 - len(row), row[0]] if len(set(row)) == 1 else [len(row) - 1, *row]) for row in plane
        )
        for plane in np.divmod(image.astype("u2"), 256)
    )
    return struct.pack("<3I52x", 2, 64, 64 + len(high)) + high + low


def compressed_dicom(values, tags, syntax, frames, cut=20):
    """Each frame comes in two fragments, unless `cut` is None."""
    parts = (part for frame in frames for part in ((frame[:cut], frame[cut:]) if cut else (frame,)))
    parts = [b"", *(part + bytes(len(part) % 2) for part in parts)]
    items = b"".join(struct.pack("<HHI", 0xFFFE, 0xE000, len(part)) + part for part in parts)
    head = dicom(values, tags, syntax)[: -2 * values.size - 4]
    return head + struct.pack("<i", -1) + items + struct.pack("<HHI", 0xFFFE, 0xE0DD, 0)


def dicom(values, tags, syntax="explicit"):
    """A CT image of 16-bit values, with an icon whose tags must not count."""
    tags = {
        0x00080060: "CT",
        0x0020000E: "1.2.3",
        0x00280002: 1,
        0x00280010: values.shape[-2],
        0x00280011: values.shape[-1],
        0x00280100: 16,
        0x00280103: 1,
        0x00880200: [{0x00280010: 1, 0x00280011: 1, 0x7FE00010: b"\0\0"}],
        0x7FE00010: values.astype(">i2" if syntax == "big" else "<i2").tobytes(),
        **tags,
    }
    return (
        bytes(128)
        + b"DICM"
        + elements({0x00020010: SYNTAXES.get(syntax, syntax)}, "explicit")
        + elements(tags, syntax)
    )
