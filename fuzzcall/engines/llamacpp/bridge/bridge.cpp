// Answers a request as llama-server does, with scripted tokens in place of the model.
// The request, the parse and the reply are llama.cpp's code; only the loop over the tokens is ours.

#include "bridge.h"

#include <algorithm>
#include <memory>
#include <type_traits>

#include "server-chat.h"
#include "server-common.h"
#include "server-schema.h"
#include "server-task.h"

namespace {

struct Server {
    llama_model model;
    common_params settings;
    server_chat_params chat{};
};

// The real server would not emit this script, or would act on it in a way that is not reproduced here.
struct Diverted {
    const char * reason;
};

// Later trees hand the parser a session and token ids; earlier ones, serialised settings and plain text.
template <typename State, typename = void> constexpr bool has_session = false;
template <typename State> constexpr bool has_session<State, std::void_t<decltype(State::chat_session)>> = true;

using Output = decltype(server_task_result_cmpl_final::content);

const std::string & text_of(const std::string & output) { return output; }
template <typename Tokens> const std::string & text_of(const Tokens & output) { return output.text; }

void append(std::string & output, const std::string & piece, llama_token) { output += piece; }
template <typename Tokens> void append(Tokens & output, const std::string & piece, llama_token token) {
    output.append(piece, token);
}

// What the driver is told beside the outcome: the prompt, and where the grammar stopped the script.
json facts = json::object();

// Turns the body into a chat request, as the API's route does.
task_response_type convert(const std::string & api, json & body) {
    if (api == "messages") {
        body = server_chat_convert_anthropic_to_oai(body);
        return TASK_RESPONSE_TYPE_ANTHROPIC;
    }
    if (api == "responses") {
        body = server_chat_convert_responses_to_chatcmpl(body);
        return TASK_RESPONSE_TYPE_OAI_RESP;
    }
    return TASK_RESPONSE_TYPE_OAI_CHAT;
}

template <typename State = task_result_state, typename Task, typename Json>
State accept_request(const Server & server, Json & body, Task & task) {
    const llama_vocab * vocab = &server.model.vocab;
    std::vector<raw_buffer> files;
    if constexpr (has_session<State>) {
        decltype(State::chat_session) session;
        json request = oaicompat_chat_params_parse(vocab, body, server.chat, files, session);
        facts["prompt"] = request.at("prompt");
        task.params = server_schema::eval_llama_cmpl_schema(vocab, server.settings, {}, request);
        task.apply_chat_session(session);
        return State(std::move(session));
    } else {
        json request = oaicompat_chat_params_parse(body, server.chat, files);
        facts["prompt"] = request.at("prompt");
        task.params = server_schema::eval_llama_cmpl_schema(vocab, server.settings, {}, request);
        return task.create_state();
    }
}

struct Step {
    llama_token token;
    std::string piece;
};

// `script` holds each token as a marker's id or as its bytes, followed by -1.
std::vector<Step> spell(const llama_vocab * vocab, const task_params & params, const int32_t * script, size_t size) {
    std::vector<Step> steps;
    for (const int32_t *id = script, *end = script + size; id != end; id++) {
        Step step{*id, ""};
        for (; *id >= 0; id++) {
            step.piece += common_token_to_piece(vocab, *id, params.sampling.preserved_tokens.count(*id));
        }
        steps.push_back(std::move(step));
    }
    return steps;
}

// A GGUF file may name more stop tokens than the bridge's vocabulary does, and the grammar treats them all alike.
std::vector<llama_token> tokens_of(const llama_vocab * vocab, const int32_t * script, size_t size, bool stops) {
    std::vector<llama_token> tokens;
    std::copy_if(script, script + size, std::back_inserter(tokens), [](int32_t id) { return id >= 0; });
    if (stops) {
        tokens.back() = llama_vocab_eos(vocab);
    }
    return tokens;
}

class Generation {
  public:
    Generation(const task_params & params, task_result_state state, std::string & replies) :
        params(params), state(std::move(state)), replies(replies) {}

    void add(const Step & step, bool ends_turn) {
        // The request has no stop strings, but a template may bring its own.
        const auto & stops = params.antiprompt;
        const bool is_stop = std::find(stops.begin(), stops.end(), step.piece) != stops.end();
        append(output, ends_turn && is_stop ? "" : step.piece, step.token);
        decoded++;
        if (validate_utf8(text_of(output)) < text_of(output).size()) {
            return;
        }
        const std::string unsent = text_of(output).substr(sent);
        bool held = false;
        for (const auto & stop : stops) {
            if (unsent.find(stop) != std::string::npos) {
                throw Diverted{"the output spells a stop string of the template"};
            }
            held |= !ends_turn && string_find_partial_stop(unsent, stop) != std::string::npos;
        }
        const size_t size = held ? 0 : unsent.size();
        if (params.stream) {
            server_task_result_cmpl_partial result{};
            result.content = output.substr(sent, size);
            send(result);
        }
        sent += size;
    }

    void finish(stop_type stop) {
        server_task_result_cmpl_final result{};
        result.stream = params.stream;
        result.stop = stop;
        if (!params.stream) {
            result.content = output;
        }
        send(result);
    }

  private:
    template <typename Result> void send(Result & result) {
        result.n_decoded = decoded;
        result.res_type = params.res_type;
        result.oaicompat_model = "fuzzcall";
        result.oaicompat_cmpl_id = id;
        result.update(state);
        replies += safe_json_to_str(result.to_json()) + "\n";
    }

    const task_params & params;
    task_result_state state;
    std::string & replies;
    const std::string id = gen_chatcmplid();
    Output output;
    size_t sent = 0;
    int decoded = 0;
};

// One line of JSON for the outcome, then one for each thing that the server sent.
const char * report(const char * outcome, const std::string & text, const std::string & replies = "") {
    static std::string lines;
    json status = trapped ? json{{"outcome", "trapped"}, {"text", trapped}} : json{{"outcome", outcome}, {"text", text}};
    trapped = nullptr;
    status["facts"] = facts;
    facts = json::object();
    lines = safe_json_to_str(status) + "\n" + replies;
    return lines.c_str();
}

std::unique_ptr<Server> load(const json & model) {
    Markers markers{{}, {}, model.at("bos").get<int>(), model.at("eos").get<int>()};
    for (const auto & marker : model.at("markers")) {
        markers.texts.push_back(marker.at("text").get<std::string>());
        markers.control.push_back(marker.at("control").get<bool>());
    }
    auto server = std::make_unique<Server>();
    load_vocabulary(server->model.vocab, markers);

    auto & chat = server->chat;
    chat.use_jinja = true;
    chat.prefill_assistant = server->settings.prefill_assistant;
    chat.reasoning_format = server->settings.reasoning_format;
    // The server's argument parser adds this default.
    chat.chat_template_kwargs = {{"preserve_reasoning", "true"}};
    chat.tmpls = common_chat_templates_init(&server->model, model.at("template").get<std::string>());
    common_chat_format_example(chat.tmpls.get(), true, chat.chat_template_kwargs);
    chat.enable_thinking = common_chat_templates_support_enable_thinking(chat.tmpls.get());
    return server;
}

// llama.cpp names the handler that it picks only in its log.
void log_reply_format(const Server & server) {
    common_chat_templates_inputs inputs;
    inputs.messages = common_chat_msgs_parse_oaicompat(json::parse(R"([{"role": "user", "content": "Hi"}])"));
    const auto format = common_chat_templates_apply(server.chat.tmpls.get(), inputs).format;
    debug_log->append("reply format: ").append(common_chat_format_name(format));
}

}  // namespace

#define EXPORT extern "C" __attribute__((visibility("default")))

// The outcome is followed by llama.cpp's debug log.
EXPORT const char * fuzzcall_open(const char * model, Server ** opened) {
    std::string log;
    const char * lines;
    debug_log = &log;
    try {
        auto server = load(json::parse(model));
        log_reply_format(*server);
        *opened = server.release();
        lines = report("answered", "", log);
    } catch (const std::exception & error) {
        lines = report("error", error.what(), log);
    }
    debug_log = nullptr;
    return lines;
}

// `on_start` is called once the request is accepted. With `stops`, the script's last token ends the turn.
// With `guided`, the request's grammar has to allow the script.
EXPORT const char * fuzzcall_answer(const Server * server, const char * api, const char * request,
                                    const int32_t * script, size_t size, bool stops, bool guided, void (*on_start)()) {
    const llama_vocab * vocab = &server->model.vocab;
    std::string replies;
    try {
        json body = json::parse(request);
        const auto res_type = convert(api, body);
        server_task task(SERVER_TASK_TYPE_COMPLETION);
        Generation generation(task.params, accept_request(*server, body, task), replies);
        task.params.res_type = res_type;
        const auto tokens = tokens_of(vocab, script, size, stops);
        const size_t emitted = guided ? sampler_emits(server->model, task.params.sampling, tokens) : tokens.size();
        if (emitted < tokens.size()) {
            facts["emitted"] = static_cast<int>(emitted);
            throw Diverted{"the tool grammar forbids the output"};
        }
        on_start();
        const auto steps = spell(vocab, task.params, script, size);
        for (const Step & step : steps) {
            const bool ends_turn = stops && &step == &steps.back();
            if (!ends_turn && llama_vocab_is_eog(vocab, step.token)) {
                throw Diverted{"llama.cpp ends the turn at a token inside the output"};
            }
            generation.add(step, ends_turn);
        }
        generation.finish(stops ? STOP_TYPE_EOS : STOP_TYPE_LIMIT);
        return report("answered", "", replies);
    } catch (const Diverted & diverted) {
        return report("diverted", diverted.reason);
    } catch (const std::exception & error) {
        return report("error", error.what(), replies);
    }
}
