"""A proof in other tools' formats. None of them can be checked: that takes a certificate."""
