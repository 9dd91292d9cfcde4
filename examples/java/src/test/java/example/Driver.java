package example;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.Status;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.time.Duration;
import java.util.Objects;

/** Makes the calls that tests/polyglot asks for. The line format is described there. */
public final class Driver {
  public static void main(String[] args) {
    var channel = Grpc.newChannelBuilder(args[0], InsecureChannelCredentials.create()).build();
    var out = new PrintStream(System.out, true, UTF_8);
    new BufferedReader(new InputStreamReader(System.in, UTF_8))
        .lines()
        .map(line -> line.split("\t"))
        .forEach(
            field -> {
              var timeout = Duration.ofMillis(Long.parseLong(field[2]));
              var chat = new Conversation(channel, field[0], field[1], timeout);
              new Thread(() -> out.println(answer(chat, field[3], field[4]))).start();
            });
    channel.shutdown();
  }

  private static String answer(Conversation chat, String name, String arguments) {
    try {
      return chat.call(name, arguments, unused -> run(name));
    } catch (RuntimeException error) {
      var status = Status.fromThrowable(error);
      var text = Objects.requireNonNullElse(status.getDescription(), error.getMessage());
      return "error " + status.getCode().value() + ": " + text;
    }
  }

  private static String run(String name) {
    if (name.equals("crash")) {
      throw new IllegalStateException("crashed");
    }
    return "ran";
  }
}
