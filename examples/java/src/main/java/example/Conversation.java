package example;

import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import java.util.logging.Logger;
import toollatch.v1.AdmitRequest;
import toollatch.v1.Call;
import toollatch.v1.LatchServiceGrpc;
import toollatch.v1.LatchServiceGrpc.LatchServiceBlockingStub;
import toollatch.v1.Outcome;
import toollatch.v1.QueryRequest;
import toollatch.v1.RecordRequest;
import toollatch.v1.RegisterRequest;

/**
 * What an agent needs around the generated stubs: deadlines, retries, and a guard that runs a tool
 * only after a yes. It is safe for concurrent use.
 *
 * @param timeout of each attempt at a request
 */
record Conversation(ManagedChannel channel, String toolset, String id, Duration timeout) {
  private static final int ATTEMPTS = 3;
  private static final Set<Status.Code> UNANSWERED =
      Set.of(Status.Code.UNAVAILABLE, Status.Code.DEADLINE_EXCEEDED, Status.Code.CANCELLED);
  private static final Logger LOG = Logger.getLogger(Conversation.class.getName());

  /** Sets the toolset's rules, from JSON or YAML. */
  void register(String manifest) {
    var request = RegisterRequest.newBuilder().setToolset(toolset).setManifest(manifest);
    send(LatchServiceBlockingStub::register, request.build());
  }

  /** The tools that the model may see now. */
  List<String> available() {
    var request = QueryRequest.newBuilder().setToolset(toolset).setConversation(id);
    return send(LatchServiceBlockingStub::query, request.build()).getAvailableList();
  }

  /**
   * Runs the tool on its JSON arguments if the rules allow it. If the sidecar does not answer, this
   * throws and the tool does not run.
   *
   * @return the text for the model: the tool's result, or why the call was refused
   */
  String call(String name, String arguments, UnaryOperator<String> tool) {
    var request =
        AdmitRequest.newBuilder()
            .setToolset(toolset)
            .setConversation(id)
            .addCalls(Call.newBuilder().setTool(name).setArguments(arguments))
            .setRequestId(UUID.randomUUID().toString());
    var verdict = send(LatchServiceBlockingStub::admit, request.build()).getVerdicts(0);
    if (!verdict.getAllowed()) {
      return verdict.getMessage();
    }

    var outcome = Outcome.OUTCOME_UNKNOWN; // a tool that throws may have had an effect
    try {
      var result = tool.apply(arguments);
      outcome = Outcome.OUTCOME_SUCCEEDED;
      return result;
    } finally {
      record(verdict.getRun(), outcome);
    }
  }

  /** Never costs the caller the tool's result: a run left pending still counts. */
  private void record(String run, Outcome outcome) {
    var request = RecordRequest.newBuilder().setToolset(toolset).setConversation(id);
    try {
      send(LatchServiceBlockingStub::record, request.setRun(run).setOutcome(outcome).build());
    } catch (StatusRuntimeException error) {
      LOG.warning("run " + run + " stays pending: " + error.getMessage());
    }
  }

  /** Repeats a request that got no answer. It is the same message, with the same request id. */
  private <Q, R> R send(BiFunction<LatchServiceBlockingStub, Q, R> method, Q request) {
    var stub = LatchServiceGrpc.newBlockingStub(channel).withWaitForReady();
    for (int attempt = 1; ; attempt++) {
      if (channel.getState(false) == ConnectivityState.TRANSIENT_FAILURE) {
        channel.resetConnectBackoff(); // it grows to minutes, and a sidecar restarts in a second
      }
      try {
        return method.apply(stub.withDeadlineAfter(timeout), request);
      } catch (StatusRuntimeException error) {
        if (!unanswered(error.getStatus()) || attempt == ATTEMPTS) {
          throw error;
        }
      }
    }
  }

  /** grpc-java says UNKNOWN, not UNAVAILABLE, if the connection closes while it is writing. */
  private static boolean unanswered(Status status) {
    return UNANSWERED.contains(status.getCode()) || status.getCause() instanceof IOException;
  }
}
