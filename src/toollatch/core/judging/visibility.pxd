from toollatch.core.compiled.listing cimport LiveListing
from toollatch.core.folding.conversation cimport ConversationState


cdef LiveListing query(ConversationState conversation, str context, bint explain)
