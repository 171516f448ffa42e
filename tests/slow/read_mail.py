# SPDX-License-Identifier: GPL-2.0-or-later
"""Prints the mails of a maildir as JSON, as a mail client would decode them."""
import email.policy
import json
import pathlib
import sys


def describe(path):
    mail = email.message_from_bytes(path.read_bytes(), policy=email.policy.strict)
    parts = {part.get_content_subtype(): part.get_content()
             for part in mail.walk() if not part.is_multipart()}
    return {"subject": mail["Subject"], "headers": mail.keys(),
            "by_smtp": "with esmtp" in mail["Received"], **parts}


print(json.dumps([describe(path) for path in pathlib.Path(sys.argv[1]).glob("new/*")]))
