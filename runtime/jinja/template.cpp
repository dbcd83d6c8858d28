#include "runtime/jinja/template.h"

#include "runtime/jinja/evaluator.h"
#include "runtime/jinja/lexer.h"
#include "runtime/jinja/parser.h"

namespace ingot::jinja {

Template::Template(std::string_view source) : root_(std::make_shared<Node>(parse(source))) {}

std::string Template::render(const Value &variables, const Limits &limits) const {
  const Budget budget(limits);
  Evaluator evaluator(variables);
  try {
    return evaluator.render(*root_);
  } catch (const Raised &) {
    throw;
  } catch (const Error &error) {
    refuseAt(evaluator.line(), error.what());
  }
}

} // namespace ingot::jinja
