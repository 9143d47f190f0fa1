"""`fuzzcall engines`."""

from fuzzcall.cli import options


def command(
    engine: options.Engines = None, plugin: options.Plugin = None, json: options.Json = False
) -> None:
    """List the engines, their parsers, and the parsers that no format reaches.

    Without --engine, only engines that are already installed are started.
    """
    from concurrent.futures import ThreadPoolExecutor
    from contextlib import closing

    from fuzzcall.cli.shared import notify, print_json
    from fuzzcall.engines import specs
    from fuzzcall.engines.traits import traits_of
    from fuzzcall.report.inventory import parser_facts, show_facts
    from fuzzcall.values.base import JsonObject

    def started(spec: str) -> JsonObject:
        with closing(specs.start_engine(spec, plugin=plugin, notify=notify)) as running:
            return {"engine": spec, "installed": True, **parser_facts(running)}

    def listed(known: specs.Known) -> JsonObject:
        if known.installed and traits_of(known.name).importable:
            return started(known.name)
        return {"engine": known.name, "installed": known.installed, "version": known.default}

    with ThreadPoolExecutor() as pool:
        facts = list(pool.map(started, engine) if engine else pool.map(listed, specs.known()))
    if json:
        print_json({"engines": facts})
    else:
        print("\n\n".join(map(show_facts, facts)))
