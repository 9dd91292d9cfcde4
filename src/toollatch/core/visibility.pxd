from toollatch.core.conversation cimport ConversationState
from toollatch.core.listing cimport LiveListing


cdef LiveListing query(ConversationState conversation, str context, bint explain)
