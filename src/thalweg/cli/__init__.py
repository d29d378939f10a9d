"""The thalweg command. Each command imports what it needs as it runs, to keep --help instant."""

from thalweg.interruption import exiting_on_signals


@exiting_on_signals()
def main() -> None:
    import typer

    from thalweg.cli import (
        bench,
        calibrate,
        classify,
        demo,
        doctor,
        engine,
        export,
        flood,
        replay,
        report,
        review,
        segment,
        telemetry,
    )
    from thalweg.cli.running import new_app, run_app

    app = new_app("A safe occupancy grid and an oil-spill log, from one camera and a GPS.")

    def show_version(is_asked: bool) -> None:
        if is_asked:
            from thalweg import __version__

            print(__version__)
            raise typer.Exit

    @app.callback()
    def options(
        _: bool = typer.Option(
            False, "--version", callback=show_version, help="Print it and exit."
        ),
    ) -> None:
        pass

    for command in (
        demo.demo,
        replay.replay,
        segment.segment,
        classify.classify,
        report.report,
        review.review,
        export.export,
        flood.flood,
        telemetry.telemetry,
        calibrate.calibrate,
        doctor.doctor,
        bench.bench,
    ):
        app.command()(command)
    app.add_typer(engine.app, name="engine")
    run_app(app)
