class Loop:
    """One framework's own agent loop, around a scripted model.

    `await run(conversation, script, decide)` runs an agent until the script ends. When it pauses
    for approval, `decide(tool, arguments)` answers, and a new agent resumes from the saved state.
    """

    blocking = False  # it uses the framework's blocking interface, from a thread

    def __init__(self, latch, tools, **options):
        self.latch = latch
        self.tools = tools
        self.options = options
        self.saved = {}  # what the framework keeps of each conversation
