#pragma once

#include "tools/server/openai/fields.h"

namespace ingot::openai {

/// Rejects a field that OpenAI or vLLM would act on and Ingot cannot, unless its value asks for
/// nothing.
void rejectUnsupportedFields(const Fields &body, bool isChat);

} // namespace ingot::openai
