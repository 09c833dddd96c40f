#!/usr/bin/env python3
"""Verify an otelcol-claude bundle as docs/format.md specifies. Steps are numbered as there.

usage: verify_bundle.py KEY_FILE BUNDLE...

Prints a line for each bundle, and exits 1 if any is refused. Ed25519 comes from the openssl
command, version 3 or later. It holds a bundle in memory, and does not judge cosignatures.
"""
import base64
import functools
import hashlib
import pathlib
import re
import struct
import subprocess
import sys
import tempfile

EVENT, ERASE, KEY = 1, 2, 3
ED25519_DER_PREFIX = bytes.fromhex("302a300506032b6570032100")  # RFC 8410


def require(condition, what):
    if not condition:
        raise ValueError(what)


def sha256(*parts):
    return hashlib.sha256(b"".join(parts)).digest()


def b64(data):
    return base64.b64encode(data).decode()


def unb64(field):
    data = b"" if field == "-" else base64.b64decode(field)
    require(field == (b64(data) or "-"), "not base64")
    return data


def number(field):
    require(re.fullmatch("0|[1-9][0-9]*", field), "not a number")
    return int(field)


def hashes(field):
    data = unb64(field)
    require(len(data) % 32 == 0, "not a proof")
    return [data[i : i + 32] for i in range(0, len(data), 32)]


def climb(i, last, start, proof):
    """The loop that both proofs share. Returns the old root and the root."""
    old = r = start
    for p in proof:
        require(last > 0, "proof too long")
        if i % 2 or i == last:
            old, r = sha256(b"\1", p, old), sha256(b"\1", p, r)
            while i % 2 == 0 and i > 0:
                i, last = i >> 1, last >> 1
        else:
            r = sha256(b"\1", r, p)
        i, last = i >> 1, last >> 1
    require(last == 0, "proof too short")
    return old, r


def extends(size, root, old_size, old_root, proof):
    require(0 < old_size <= size, "impossible sizes")
    if old_size == size:
        return not proof and old_root == root
    if old_size & (old_size - 1) == 0:
        proof = [old_root] + proof
    i, last = old_size - 1, size - 1
    while i % 2:
        i, last = i >> 1, last >> 1
    return proof and climb(i, last, proof[0], proof[1:]) == (old_root, root)


@functools.cache
def ed25519_verify(public, message, signature):
    with tempfile.TemporaryDirectory() as folder:
        for name, data in ("key", ED25519_DER_PREFIX + public), ("message", message), ("signature", signature):
            pathlib.Path(folder, name).write_bytes(data)
        command = "openssl pkeyutl -verify -rawin -pubin -keyform DER -inkey key -in message -sigfile signature"
        return subprocess.run(command.split(), cwd=folder, capture_output=True).returncode == 0


class Note:
    def __init__(self, data):
        text, _, signatures = data.decode().rpartition("\n\n")
        require(text and signatures.endswith("\n"), "not a note")
        self.text, self.lines, self.signatures = text + "\n", text.split("\n"), signatures[:-1].split("\n")

    def signed_by(self, key):
        name, key_id, encoded = key.split("+", 2)
        raw = unb64(encoded)
        require(len(raw) == 33 and raw[0] == 1 and sha256(name.encode(), b"\n", raw)[:4].hex() == key_id, "not a key")
        ours = [unb64(line.split(" ", 2)[2]) for line in self.signatures if line.startswith(f"\u2014 {name} ")]
        return any(s[:4].hex() == key_id and ed25519_verify(raw[1:], self.text.encode(), s[4:]) for s in ours)

    def checkpoint(self, origin):
        name, size, root = self.lines
        require(name == origin and number(size) <= 2**48 and len(unb64(root)) == 32, "not a checkpoint of this ledger")
        return number(size), unb64(root)


class Lines:
    def __init__(self, data):
        lines = data.split(b"\n")
        require(lines.pop() == b"" and all(len(line) < 131072 for line in lines), "not whole, short lines")
        require(lines[:1] == [b"otelcol-claude bundle v1"], "not a bundle of format 1")
        self.lines, self.next = lines, 1

    def at(self, word):
        return self.next < len(self.lines) and self.lines[self.next].startswith(word.encode() + b" ")

    def take(self, word):
        require(self.at(word), f"line {self.next + 1} must be {word}")
        self.next += 1
        return self.lines[self.next - 1].decode().split(" ")[1:]

    def note(self, word):
        [field] = self.take(word)
        return Note(unb64(field))


def read_chain(lines, chain, size, root):
    """Step 2, and that the entries form a chain. Returns them, and the last leaf hash."""
    entries, last = [], bytes(32)
    while lines.at("entry"):
        index, leaf, proof, salt = lines.take("entry")
        index, leaf, salt, payload = number(index), unb64(leaf), unb64(salt), b""
        while salt and lines.at("data"):
            [data] = lines.take("data")
            payload += unb64(data)
        require(len(leaf) == 147, "not a leaf")
        version, kind, _, its_chain, position, previous, _, detail, content = struct.unpack(">BBB32sq32sq32s32s", leaf)
        require((version, its_chain, position, previous) == (1, chain, len(entries), last), f"entry {index} is out of its chain")
        last = sha256(b"\0", leaf)
        require(index < size and climb(index, size - 1, last, hashes(proof))[1] == root, f"entry {index} is not in the tree")
        require(not salt or len(salt) == 16 and sha256(salt, payload) == content, f"entry {index} has other content")
        entries.append({"index": index, "kind": kind, "detail": detail, "payload": payload if salt else None})
    return entries, last


def check_erasures(entries):
    """Step 8."""
    covered = set()
    for position, entry in enumerate(entries):
        if entry["kind"] == ERASE:
            start, end = struct.unpack(">qq", entry["detail"][:16])
            require(0 <= start and end <= position, "invalid extent")
            covered.update(p for p in range(start, end) if entries[p]["kind"] == EVENT)
    require(covered == {p for p, e in enumerate(entries) if e["payload"] is None}, "content and erasures disagree")


def verify(data, trusted):
    """Returns the number of entries of each run, or raises ValueError."""
    lines = Lines(data)
    [first] = lines.take("key")
    keys, origin = [first], first.split("+")[0]
    head = lines.note("checkpoint")
    size, root = head.checkpoint(origin)
    witnessed = lines.take("witnessed") if lines.at("witnessed") else None

    for entry in read_chain(lines, bytes(32), size, root)[0]:  # step 3
        require(entry["kind"] == KEY and entry["payload"], "not a key entry")
        handover = Note(entry["payload"])
        new = handover.lines[-1]
        require(handover.lines == ["otelcol-claude key handover v1", origin, str(entry["index"]), new], "not a handover")
        require(new.startswith(origin + "+") and handover.signed_by(keys[-1]) and handover.signed_by(new), "handover not signed")
        keys.append(new)
    require(trusted in keys, "of another key")  # step 4
    require(head.signed_by(keys[-1]), "checkpoint not signed")  # step 5
    if witnessed is not None:  # step 6
        note, proof = witnessed
        note = Note(unb64(note))
        require(any(map(note.signed_by, keys)) and extends(size, root, *note.checkpoint(origin), hashes(proof)), "bad witnessed line")

    def statement(word, *text):  # step 9
        note = lines.note(word)
        require(note.lines == list(text) and len(note.signatures) == 1 and note.signed_by(keys[-1]), f"wrong {word}")

    runs = {}
    while not runs or lines.at("run"):  # step 7
        [field] = lines.take("run")
        run = unb64(field)
        entries, last = read_chain(lines, sha256(run), size, root)
        require(run not in runs and entries and all(e["kind"] in (EVENT, ERASE) for e in entries), "not a run")
        check_erasures(entries)
        statement("end", "otelcol-claude run statement v1", origin, str(size), b64(root), b64(sha256(run)), str(len(entries)), b64(last))
        runs[run] = len(entries)
    statement("seal", "otelcol-claude bundle seal v1", origin, b64(sha256(*(line + b"\n" for line in lines.lines[: lines.next]))))
    require(lines.next == len(lines.lines), "something follows the seal")  # step 1
    return runs


def main(key_file, *bundles):
    trusted, status = pathlib.Path(key_file).read_text(encoding="utf-8-sig").strip(), 0
    for path in bundles:
        try:
            runs = verify(pathlib.Path(path).read_bytes(), trusted)
            print("verified:", ", ".join(f"{run.decode()!a} with {n} entries" for run, n in runs.items()))
        except ValueError as error:
            print("refused:", error)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) > 2 else __doc__)
