package example;

import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.UnaryOperator;

/**
 * An agent loop under toollatch, with a scripted model.
 *
 * <pre>{@code mvn compile && java -cp 'target/classes:target/lib/*' example.Agent [ADDRESS]}</pre>
 */
public final class Agent {
  private record ToolCall(String name, String arguments) {}

  private static final String MANIFEST =
      """
      - {name: sign_in}
      - {name: pay, prerequisites: [sign_in], rerun: allowedWithDifferentParameters}
      """;

  // What a model might ask for, one call a turn.
  private static final List<ToolCall> SCRIPT =
      List.of(
          new ToolCall("pay", "{\"invoice\": 7}"),
          new ToolCall("sign_in", "{}"),
          new ToolCall("pay", "{\"invoice\": 7}"),
          new ToolCall("pay", "{\"invoice\": 7}"));

  private static final Map<String, UnaryOperator<String>> TOOLS =
      Map.of("sign_in", arguments -> "signed in", "pay", arguments -> "paid");

  public static void main(String[] args) {
    var address = args.length > 0 ? args[0] : "127.0.0.1:50051";
    var channel = Grpc.newChannelBuilder(address, InsecureChannelCredentials.create()).build();
    try {
      var id = UUID.randomUUID().toString();
      var chat = new Conversation(channel, "billing", id, Duration.ofSeconds(5));
      chat.register(MANIFEST);
      for (var call : SCRIPT) {
        System.out.println("model sees: [" + String.join(" ", chat.available()) + "]");
        var result = chat.call(call.name(), call.arguments(), TOOLS.get(call.name()));
        System.out.println(call.name() + ": " + result);
      }
    } finally {
      channel.shutdown();
    }
  }
}
