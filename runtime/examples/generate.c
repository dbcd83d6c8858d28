/* Continues a prompt, and prints the text as it comes.
 *   cc generate.c $(pkg-config --cflags --libs ingot) -o generate */
#include <ingot/ingot.h>

#include <stdio.h>

int main(int argc, char **argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s PLAN PROMPT\n", argv[0]);
    return INGOT_WRONG_USAGE;
  }
  const ingot_engine_options options = {.size = sizeof options, .max_batch = 1};
  const ingot_request request = {.size = sizeof request,
                                 .prompt = ingot_string_of(argv[2]),
                                 .temperature = {true, 0},
                                 .max_tokens = {true, 64}};
  ingot_plan *plan = NULL;
  ingot_engine *engine = NULL;
  ingot_stream *stream = NULL;
  ingot_status status = INGOT_OK;

  if (ingot_plan_open(argv[1], NULL, &plan) || ingot_engine_load(plan, &options, &engine) ||
      ingot_submit(engine, &request, &stream)) {
    status = ingot_last_error()->status;
    fprintf(stderr, "%s\n", ingot_last_error()->message);
  } else {
    const ingot_event *event = NULL;
    do {
      event = ingot_stream_next(stream, INGOT_WAIT_FOREVER);
      if (event->type == INGOT_EVENT_TEXT)
        fwrite(event->text.data, 1, event->text.size, stdout);
      fflush(stdout);
    } while (event->type != INGOT_EVENT_END && event->type != INGOT_EVENT_ERROR);
    status = event->status;
    fprintf(status == INGOT_OK ? stdout : stderr, "%s\n", event->text.data);
  }
  ingot_stream_close(stream);
  ingot_engine_close(engine);
  ingot_plan_close(plan);
  return (int)status;
}
