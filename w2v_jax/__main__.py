from w2v_jax.cli.main import main

main()
