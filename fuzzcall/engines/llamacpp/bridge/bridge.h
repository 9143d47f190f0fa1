#pragma once

#include <string>
#include <vector>

#include "llama-vocab.h"

// llama.cpp's chat code asks a model only for its vocabulary, so this stands in for the loaded weights.
struct llama_model {
    llama_vocab vocab;
};

// Ids 0 to 255 are the bytes; the markers follow in the order given.
struct Markers {
    std::vector<std::string> texts;
    std::vector<bool> control;
    int bos;
    int eos;
};

void load_vocabulary(llama_vocab & vocab, const Markers & markers);

struct common_params_sampling;

// How many of the tokens come out before the request's grammar forces another.
size_t sampler_emits(const llama_model & model, common_params_sampling params, const std::vector<llama_token> & tokens);

// While this is set, llama.cpp's debug messages are appended to it.
extern std::string * debug_log;

// The last function that was called although it is not linked in.
extern const char * trapped;
