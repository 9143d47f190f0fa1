// What llama.cpp's chat code needs around it: a vocabulary, a log, and answers about a model with no weights.

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "bridge.h"
#include "build-info.h"
#include "gguf.h"
#include "llama-model-loader.h"
#include "log.h"
#include "mtmd-helper.h"

// src/unicode.h is hidden by the header of the same name in common/.
std::string unicode_byte_to_utf8(uint8_t byte);

std::string * debug_log = nullptr;
const char * trapped = nullptr;

void fuzzcall_trap(const char * symbol) {
    trapped = symbol;
    throw std::logic_error(symbol);
}

// The real loader decides which markers end a turn and which are never written out.
void load_vocabulary(llama_vocab & vocab, const Markers & markers) {
    std::vector<std::string> texts;
    std::vector<int32_t> types(256, LLAMA_TOKEN_TYPE_NORMAL);
    for (int byte = 0; byte < 256; byte++) {
        texts.push_back(unicode_byte_to_utf8(byte));
    }
    texts.insert(texts.end(), markers.texts.begin(), markers.texts.end());
    for (bool control : markers.control) {
        types.push_back(control ? LLAMA_TOKEN_TYPE_CONTROL : LLAMA_TOKEN_TYPE_USER_DEFINED);
    }
    std::vector<const char *> tokens;
    for (const auto & text : texts) {
        tokens.push_back(text.c_str());
    }

    gguf_context_ptr metadata(gguf_init_empty());
    gguf_set_val_str(metadata.get(), "general.architecture", "llama");
    gguf_set_val_str(metadata.get(), "tokenizer.ggml.model", "gpt2");
    gguf_set_val_str(metadata.get(), "tokenizer.ggml.pre", "gpt-2");
    gguf_set_arr_str(metadata.get(), "tokenizer.ggml.tokens", tokens.data(), tokens.size());
    gguf_set_arr_data(metadata.get(), "tokenizer.ggml.token_type", GGUF_TYPE_INT32, types.data(), types.size());
    gguf_set_arr_str(metadata.get(), "tokenizer.ggml.merges", nullptr, 0);
    gguf_set_val_u32(metadata.get(), "tokenizer.ggml.bos_token_id", markers.bos);
    gguf_set_val_u32(metadata.get(), "tokenizer.ggml.eos_token_id", markers.eos);

    std::vector<std::string> splits;
    llama_model_loader loader(metadata.get(), nullptr, nullptr, "", splits, nullptr, {}, false, true, false, nullptr, nullptr);
    vocab.load(loader, LLM_KV(LLM_ARCH_LLAMA));
}

const llama_vocab * llama_model_get_vocab(const llama_model * model) { return &model->vocab; }
const char * llama_model_chat_template(const llama_model *, const char *) { return nullptr; }
extern "C" int32_t llama_model_meta_arr_n(const llama_model *, const char *) { return -1; }
const char * llama_build_info() { return "fuzzcall"; }

// Default settings ask for these.
size_t llama_max_devices() { return 0; }
extern "C" mtmd_helper_gen_audio_inp mtmd_helper_gen_audio_inp_default() { return {}; }

// llama.cpp's own log writes from a thread, which a forked worker would lose.
common_log * common_log_main() { return nullptr; }
int common_log_get_verbosity_thold() { return debug_log ? LOG_DEFAULT_DEBUG : -1; }
extern "C" void ggml_log_internal(ggml_log_level, const char *, ...) {}

void common_log_add(common_log *, ggml_log_level, const char * format, ...) {
    char line[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    if (debug_log) {
        debug_log->append(line).append("\n");
    }
}

// A failed assertion ends llama-server too.
void ggml_abort(const char * file, int, const char * format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", file);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    abort();
}
