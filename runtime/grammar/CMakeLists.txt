ingot_library(ingot_grammar SOURCES pattern.cpp LINK ingot_text)
