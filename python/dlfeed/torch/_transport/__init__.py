"""Brings batches from a worker process to the trainer, through shared memory that is reused.

Each worker has a `Channel`, whose memory is cut into slots. Its `Sender` pickles a batch, and puts each large tensor or
array into a slot of its own, unless it was made in one. The `Receiver` builds the batch on those slots, and frees each
when nothing refers to it any more. So a script that keeps the labels does not keep the images.
"""

from .channel import Channel, Packed
from .receiver import Receiver, take_receivers
from .sender import Sender

__all__ = ["Channel", "Packed", "Receiver", "Sender", "take_receivers"]
