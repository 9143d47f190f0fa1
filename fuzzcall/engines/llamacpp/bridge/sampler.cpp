// llama.cpp's own sampler, with its tool grammar, on a model that always prefers the script's next token.

#include "bridge.h"
#include "sampling.h"

struct llama_context {
    const llama_model * model;
    std::vector<float> logits;
};

const llama_model * llama_get_model(const llama_context * context) { return context->model; }
float * llama_get_logits_ith(llama_context * context, int32_t) { return context->logits.data(); }
void llama_synchronize(llama_context *) {}
int64_t ggml_time_us() { return 0; }

// No backend has sampled ahead.
llama_token llama_get_sampled_token_ith(llama_context *, int32_t) { return LLAMA_TOKEN_NULL; }
float * llama_get_sampled_probs_ith(llama_context *, int32_t) { return nullptr; }
float * llama_get_sampled_logits_ith(llama_context *, int32_t) { return nullptr; }
llama_token * llama_get_sampled_candidates_ith(llama_context *, int32_t) { return nullptr; }
llama_sampler_chain_params llama_sampler_chain_default_params() { return {}; }

size_t sampler_emits(const llama_model & model, common_params_sampling params, const std::vector<llama_token> & tokens) {
    params.samplers = {COMMON_SAMPLER_TYPE_TOP_K};
    params.top_k = 1;
    const common_sampler_ptr sampler(common_sampler_init(&model, params));
    llama_context context{&model, std::vector<float>(model.vocab.n_tokens())};
    size_t emitted = 0;
    for (const llama_token token : tokens) {
        context.logits[token] = 1;
        if (common_sampler_sample(sampler.get(), &context, 0) != token) {
            break;
        }
        context.logits[token] = 0;
        common_sampler_accept(sampler.get(), token, true);
        emitted++;
    }
    return emitted;
}
