configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)
add_subdirectory(Async)
add_subdirectory(Autodiff)
add_subdirectory(Dataflow)
