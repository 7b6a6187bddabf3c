"""AWS credentials from botocore, which knows roles, single sign-on and the machine's own identity."""

import errno


def credentials(profile: str | None) -> tuple[str, str, str, int | None]:
    """The two keys, the token, and when they expire. They are empty where there are none."""
    import botocore.exceptions
    import botocore.session

    try:
        # A session of its own reads the files anew, and holds no lock or connection across a fork.
        found = botocore.session.Session(profile=profile).get_credentials()
        if found is None:
            return "", "", "", None
        keys = found.get_frozen_credentials()
    except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError, OSError, ValueError) as error:
        # Its words may quote what a credential_process has printed.
        is_network = isinstance(error, botocore.exceptions.ConnectionError | botocore.exceptions.HTTPClientError)
        cause = f"{type(error).__name__}. `aws sts get-caller-identity` says more"
        raise OSError(errno.EIO if is_network else errno.EACCES, cause) from None
    expiry = getattr(found, "_expiry_time", None)
    return keys.access_key, keys.secret_key, keys.token or "", expiry and min(int(expiry.timestamp()), 2**33)
