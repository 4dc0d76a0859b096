from taxokg.cli import main

main()
